"""What every listed kind must do."""

from dataclasses import replace

import numpy as np
import pytest
from support import planted

from eegloc.analysis.maps import SourceMap, amplitudes
from eegloc.analysis.peaks import peaks_of
from eegloc.base import storage
from eegloc.config.priors import make_prior, prior_options
from eegloc.inverse.knowledge import in_regions
from eegloc.inverse.likelihood.held_out import held_out_errors
from eegloc.inverse.prior import KNOWLEDGE
from eegloc.inverse.priors import KINDS, prior_class
from eegloc.model.head_error import EXACT

GIVEN = {"within": ["parietal-lh"], "context": {"regions": ["parietal-lh"]}, "positive": True, "after": "first"}


@pytest.fixture(scope="module")
def source(small_problem):
    inside = in_regions(small_problem.space, ["parietal-lh"], "")
    return int((np.linalg.norm(small_problem.gain[..., 0], axis=0) * inside).argmax())


@pytest.fixture(scope="module")
def problem(small_problem, source):
    return planted(replace(small_problem, head_error=EXACT), [source], snr=5)


def peaks(problem, estimate):
    values = amplitudes(estimate, len(problem.space)) * (1 if estimate.scale is None else estimate.scale[:, None])
    return peaks_of(SourceMap("", problem, 1, "", lambda: values, bool, None, estimate))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if not prior_class(kind).adaptive])  # see test_beamformers
class TestEveryKind:
    def test_finds_a_strong_source_and_predicts_its_data(self, kind, tiny, problem, source, tmp_path):
        prior, data = tiny(kind), problem.observations[0].data
        storage.save(tmp_path / "estimate.npz", prior.infer(problem)[0])
        estimate = storage.load(tmp_path / "estimate.npz")
        assert np.linalg.norm(peaks(problem, estimate)[0].position - problem.space.positions[source]) < 0.02
        assert ((data - estimate.predicted(problem.lead_field)) ** 2).sum() < 0.15 * (data**2).sum()
        assert held_out_errors(prior, problem)[0] < 0.9
        assert np.array_equal(prior.infer(problem)[0].temporal, estimate.temporal)
        assert prior.method and dict(make_prior(prior_options(prior))) == dict(prior)

    def test_currents_follow_the_units_of_the_data(self, kind, tiny, problem):
        first = problem.observations[0]
        larger = replace(problem, observations=[replace(first, data=8 * first.data, variance=64 * first.variance)])
        one, other = (tiny(kind).infer(each)[0].predicted(problem.lead_field) for each in (problem, larger))
        assert np.linalg.norm(other / 8 - one) < 0.05 * np.linalg.norm(one)

    def test_noise_alone_gives_a_finite_estimate(self, kind, tiny, problem):
        quiet = planted(problem, [], snr=0)
        estimate = tiny(kind).infer(quiet)[0]
        assert np.isfinite(estimate.currents(len(problem.space))).all()
        assert all(np.isfinite(peak.position).all() for peak in peaks(quiet, estimate))

    @pytest.mark.parametrize("regions", [["temporal-rh", "precentral"], ["cuneus-lh"]])
    def test_within_is_hard(self, kind, tiny, problem, regions):
        estimate, inside = (
            tiny(kind, within=regions).infer(problem)[0],
            in_regions(problem.space, regions, ""),
        )
        assert not estimate.currents(len(problem.space))[~inside].any()
        assert all(inside[peak.index] for peak in peaks(problem, estimate))

    @pytest.mark.parametrize("option", KNOWLEDGE)
    def test_knowledge_is_honoured_or_refused_by_name(self, kind, tiny, option, problem, source):
        if option not in prior_class(kind).honours:
            with pytest.raises(ValueError, match=f"{kind} can't honour `{option}`"):
                make_prior({"kind": kind, option: GIVEN[option]})
            return
        earlier = (planted(problem, [source], snr=5, seed=1),) if option == "after" else ()
        estimate = tiny(kind, **{option: GIVEN[option]}).infer(replace(problem, earlier=earlier))[0]
        assert np.linalg.norm(peaks(problem, estimate)[0].position - problem.space.positions[source]) < 0.02
        if option == "positive":
            inward = replace(problem.observations[0], data=-problem.observations[0].data)
            turned = make_prior({"kind": kind, option: True}).infer(replace(problem, observations=[inward]))[0]
            assert all((each.currents(len(problem.space))[:, 0] >= 0).all() for each in (estimate, turned))

    def test_a_space_without_a_cortex_is_used_or_refused(self, kind, tiny, problem, source):
        volume = replace(problem, space=replace(problem.space, kind="volume", triangles=None))
        prior = tiny(kind)
        if prior.needs_mesh:
            assert "mesh" in prior.obstacle(volume)
        else:
            found = peaks(volume, prior.infer(volume)[0])[0]
            assert np.linalg.norm(found.position - problem.space.positions[source]) < 0.03
