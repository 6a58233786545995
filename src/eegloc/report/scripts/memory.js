// The view outlives a reload of its tab. The report may have been made again meanwhile, with other maps.

const NAME = `eegloc ${location.pathname}`;
const VIEW = ["view", "camera", "zoom", "hemisphere", "surface", "compare"];

// A browser that blocks storage throws on any use of it. The view then starts afresh.
function stored(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

export function remember({ state, panes, brain }) {
  const memory = {
    view: Object.fromEntries(VIEW.map((name) => [name, state[name]])),
    key: state.shown.key,
    frame: state.frame,
    count: brain.region.length,
    points: { picked: state.picked, focus: state.focus },
    active: panes.indexOf(state.active),
    panes: panes.map(({ prior, label, thresholds }) => ({ prior, label, thresholds: [...thresholds] })),
  };
  stored((storage) => storage.setItem(NAME, JSON.stringify(memory)));
}

// Sets the panes as they were, and returns the changes to the state; or null if that map is gone.
export function recall({ cases, panes, brain }) {
  const memory = stored((storage) => JSON.parse(storage.getItem(NAME)));
  const shown = cases.find(({ key }) => JSON.stringify(key) === JSON.stringify(memory?.key));
  if (!shown || memory.count !== brain.region.length) return null;
  memory.panes.forEach((pane, i) => Object.assign(panes[i], pane, { thresholds: new Map(pane.thresholds) }));
  const frame = Math.min(memory.frame, (shown.times?.length ?? 1) - 1);
  return { ...memory.view, ...memory.points, shown, frame, active: panes[memory.active] };
}
