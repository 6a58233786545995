"""The methods paragraph's sentence on the lead field."""

from eegloc.head.lead_field import LeadField


def lead_field_sentence(lead_field: LeadField) -> str:
    space = lead_field.space
    where = "cortical sources" if space.kind == "surface" else f"sources of a {space.kind} source space"
    model = lead_field.description.replace("fsaverage template", "fsaverage template (Fischl et al. 1999)")
    if lead_field.skull_ratio is not None:
        model += f" (brain-to-skull conductivity ratio {lead_field.skull_ratio:.3g})"
    if space.kind == "mixed" and lead_field.skull_ratio is not None:
        where = "sources in the cortex, hippocampus and amygdala"
    return f"The lead field of {len(space):,} {where} came from {model}."
