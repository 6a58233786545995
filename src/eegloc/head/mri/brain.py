"""Grey and white matter in a T1, by a mixture of Gaussians with an atlas prior and a smooth bias field, fitted by
expectation maximisation (Van Leemput et al. 1999)."""

import numpy as np
from scipy import ndimage

from eegloc.base.arrays import Array, transformed
from eegloc.head.conductor.tissues import GREY, WHITE
from eegloc.head.mri.prior import head_prior
from eegloc.head.tissues.registration import average_brain, template_matter
from eegloc.head.tissues.volume import Volume
from eegloc.head.tissues.warping import fit_warp

DARK, GREY_CLASS, WHITE_CLASS, OTHER = range(4)  # dark is CSF and bone; other is any tissue outside the brain
BIAS_BLUR_MM = 14
DENOISING_MM = 0.6
ROUNDS = 8
PRIOR_BLUR_MM = 2.5
PRIOR_FLOOR = 0.3  # of the brain's prior, shared out evenly: the average brain doesn't have this one's folds
THICKEST_CORTEX_MM = 5.0


def find_brain(image: Volume, to_mni: Array) -> tuple[Volume, Volume]:
    """Labels of GREY and WHITE, and the image without its bias, with white matter at 1. The first fit has the
    prior through the affine, and the second through a warp to what the first found."""
    image, coarse = image.smoothed(DENOISING_MM), image.coarsened(2)
    points = coarse.points(np.ones(coarse.values.shape, bool)).reshape(*coarse.values.shape, 3)
    aligned = transformed(to_mni, points)
    expected = average_brain("t1").smoothed(2).at(aligned)
    in_brain = template_matter()[0].at(aligned) > 0.8
    bias = _smooth_ratio(coarse, coarse.values * in_brain, expected * in_brain)
    prior = _priors(aligned)
    bias, means, sds = _fit(coarse, image, prior, bias)
    shares = _posterior(coarse.values / bias, prior, means, sds)
    matter = [coarse.like(shares[GREY_CLASS] + shares[WHITE_CLASS]), coarse.like(shares[WHITE_CLASS])]
    prior = _priors(fit_warp(matter, to_mni).to_template(points))
    bias, means, sds = _fit(coarse, image, prior, bias)
    corrected = image.values / coarse.like(bias).on_grid_of(image)
    prior = np.array([coarse.like(each).on_grid_of(image) for each in prior])
    shares = _posterior(corrected, prior, means, sds)
    labels = _without_strays(shares, prior[GREY_CLASS] + prior[WHITE_CLASS])
    return image.like(labels), image.like(corrected / means[WHITE_CLASS])


def _priors(places: Array) -> Array:
    """(classes, ...) at places in MNI305."""
    brain, white = (each.smoothed(PRIOR_BLUR_MM).at(places) for each in template_matter())
    cavity = np.maximum(head_prior().cavity.at(places), brain)
    other = (1 - np.minimum(1.5 * brain, 1)) * (1 - cavity / 2) / 2
    even = PRIOR_FLOOR * brain / 3
    grey, white = ((1 - PRIOR_FLOOR) * share + even for share in (brain - white, white))
    return np.maximum([1 - grey - white - other, grey, white, other], 1e-6).astype(np.float32)


def _posterior(values: Array, prior: Array, means: Array, sds: Array) -> Array:
    shares = np.array([np.exp(-0.5 * ((values - mean) / sd) ** 2) / sd for mean, sd in zip(means, sds)], np.float32)
    shares[OTHER] += 1e-6
    shares *= prior
    return shares / shares.sum(axis=0)


def _fit(coarse: Volume, image: Volume, prior: Array, bias: Array) -> tuple[Array, Array, Array]:
    """The bias on the coarse grid, and each class's mean and SD. The coarse grid takes single voxels of the image:
    their means would blur the classes together. Dark, grey and white share an SD, so that each boundary lies
    half-way between two means, as it does in a voxel that is half of each."""
    values = image.values[::2, ::2, ::2][tuple(map(slice, coarse.values.shape))]
    near = prior[GREY_CLASS] > 0.02
    seen, prior = values[near], prior[:, near]
    shares = prior**4 / (prior**4).sum(axis=0)
    for _ in range(ROUNDS):
        corrected = seen / bias[near]
        for _ in range(3):
            means = shares @ corrected / shares.sum(axis=1)
            variances = (shares * (corrected - means[:, None]) ** 2).sum(axis=1) / shares.sum(axis=1)
            variances[:OTHER] = np.average(variances[:OTHER], weights=shares[:OTHER].sum(axis=1))
            sds = np.sqrt(variances)
            shares = _posterior(corrected, prior, means, sds)
        # Weighted least squares for b in y = b mean + noise, over grey and white matter.
        weights = shares[GREY_CLASS:OTHER] / sds[GREY_CLASS:OTHER, None] ** 2
        above, below = np.zeros((2, *values.shape), np.float32)
        above[near], below[near] = seen * (means[GREY_CLASS:OTHER] @ weights), means[GREY_CLASS:OTHER] ** 2 @ weights
        bias = _smooth_ratio(coarse, above, below)
    return bias, means, sds


def _smooth_ratio(grid: Volume, above: Array, below: Array) -> Array:
    """Far from the brain it tends to the ratio of the totals."""
    blurred = [grid.like(each).coarsened(4).smoothed(BIAS_BLUR_MM) for each in (above, below)]
    ratio = (blurred[0].values + 1e-3 * above.mean()) / (blurred[1].values + 1e-3 * below.mean())
    return blurred[0].like(ratio).on_grid_of(grid)


def _without_strays(shares: Array, expected: Array) -> Array:
    """Dura, veins and marrow are as bright as brain. They hang on by thin bridges, or lie far from white matter
    where brain is unlikely. The cerebellum's cortex is far from white matter too."""
    brain = shares[GREY_CLASS] + shares[WHITE_CLASS] > 0.5
    core = largest_part(ndimage.binary_erosion(brain, iterations=2))
    brain = ndimage.binary_dilation(core, iterations=3, mask=brain)
    white = largest_part(brain & (shares[WHITE_CLASS] > shares[GREY_CLASS]))
    grey = brain & ((ndimage.distance_transform_edt(~white) <= THICKEST_CORTEX_MM) | (expected > 0.5))
    return np.select([white, grey], [np.uint8(WHITE), np.uint8(GREY)], np.uint8(0))


def largest_part(mask: Array) -> Array:
    parts = ndimage.label(mask)[0]
    return parts == 1 + np.bincount(parts.ravel(), minlength=2)[1:].argmax()
