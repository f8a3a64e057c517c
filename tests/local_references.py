"""The plain way to compute the ladder, the grain, the landmarks and their comparison.

docs/features.md explains the formulas. Nothing here imports steerdex.
"""

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.linalg import logm


def ladder(pixels, shapes):
    luma = pixels @ [0.299, 0.587, 0.114] if pixels.ndim == 3 else pixels
    image, rungs = Image.fromarray(luma.astype(np.float32)), []
    for height, width in shapes:
        image = image.resize((width, height), Image.Resampling.BICUBIC)
        rungs.append(np.asarray(image, float))
    return rungs


def responses(plane, sigma):
    """The gradient as a complex number, the Laplacian, and the saddle as a complex number."""
    x = np.arange(-np.ceil(2.5 * sigma), np.ceil(2.5 * sigma) + 1)
    smooth = np.exp(-(x**2) / (2 * sigma**2))
    smooth /= smooth.sum()
    slope, bend = x * smooth, (x**2 - np.sum(x**2 * smooth)) * smooth
    taps = smooth, sigma * slope / np.sum(x * slope), 2 * sigma**2 * bend / np.sum(x**2 * bend)

    def derivative(along_x, along_y):
        down = ndimage.correlate1d(plane, taps[along_y], 0, mode="nearest")
        return ndimage.correlate1d(down, taps[along_x], 1, mode="nearest")

    xx, yy = derivative(2, 0), derivative(0, 2)
    return derivative(1, 0) + 1j * derivative(0, 1), xx + yy, xx - yy + 2j * derivative(1, 1)


def triangle(matrix):
    rows, columns = np.triu_indices(len(matrix))
    return matrix[rows, columns] * np.where(rows == columns, 1, np.sqrt(2))


def grain(plane):
    height, width = (length // 4 for length in plane.shape)
    step = 2 if plane.size > 150**2 else 1

    def cells(values):
        blocks = values[: 4 * height, : 4 * width].reshape(height, 4, width, 4)
        return blocks[:, ::step].mean(axis=(1, 3)).ravel()

    strengths, shapes, energies, twofold, fourfold = [], [], [], [], []
    for sigma in (0.8, 1.6):
        g, spot, h = responses(plane, sigma)
        energy = abs(g) ** 2 + spot**2 + abs(h) ** 2
        strengths += [cells(abs(it)) for it in (g, h, spot)]
        energies.append(np.sqrt(cells(energy)))
        g, spot, h = (it / np.sqrt(energy + 0.25) for it in (g, spot, h))
        edge = g**2 / (abs(g) + 1e-12)
        bend = (h * edge.conj()).real
        local = spot, spot**2, spot * abs(h), bend, bend * spot, abs(g) ** 2
        shapes += [6 * cells(it) for it in local]
        twofold += [4 * cells(it) for it in (g**2, h, h * spot)]
        fourfold.append(4 * cells(edge**2 + h**2))
    fine, coarse = energies
    balance = 6 * fine / (fine + coarse + 0.3)
    sparsity = 4 * np.log((fine + 0.3) / (0.6 * sum(strengths[:3]) + 0.3))
    plain = [*2 * np.log(np.array(strengths) + 0.15), *shapes, balance, sparsity]
    entries = []
    for maps in map(np.array, (plain, twofold, fourfold)):
        means, covariance = maps.mean(axis=1), np.cov(maps, bias=True).real
        entries.append(triangle(logm(covariance + 0.003 * np.eye(len(maps)))))
        if np.iscomplexobj(maps):
            products = np.outer(means, means.conj()).real / (np.linalg.norm(means) + 0.1)
            entries += [abs(means), triangle(products)]
        else:
            entries.append(means)
    return np.concatenate(entries)


def spots(plane, quota):
    """Each chosen spot's x and y."""
    _, spot, saddle = responses(plane, 1.3)
    response, (height, width) = spot**2 - abs(saddle) ** 2, plane.shape
    is_peak = (response == ndimage.maximum_filter(response, 3)) & (response > 0.2)
    y, x = np.array(np.nonzero(is_peak[6:-6, 6:-6])) + 6
    values, zones = response[y, x], 4 * y // height * 4 + 4 * x // width
    ranks = 1 + ((zones[:, None] == zones) & (values[:, None] < values)).sum(axis=1)
    best = np.argsort(-values / ranks**2)[:quota]
    x, y = x[best], y[best]

    def summit(before, after):
        return (before - after) / (2 * (before + after - 2 * response[y, x]))

    across = summit(response[y, x - 1], response[y, x + 1])
    return np.c_[x + across, y + summit(response[y - 1, x], response[y + 1, x])]


def direction_histogram(plane, x, y):
    """At 64 angles."""
    gradient, (rows, columns) = responses(plane, 1.3)[0], np.indices(plane.shape)
    window = np.maximum(1 - ((columns - x) ** 2 + (rows - y) ** 2) / 36, 0) ** 2
    near, orders = gradient[window > 0], np.arange(1, 6)[:, None, None]
    gaps = np.angle(near)[:, None] - 2 * np.pi * np.arange(64) / 64
    kernel = (np.exp(-((0.35 * orders) ** 2) / 2) * np.cos(orders * gaps)).sum(axis=0)
    return (abs(near) * window[window > 0]) @ kernel


def neighborhood(plane, x, y, angle):
    steps = 1.3 * (np.arange(16) - 7.5)
    places = x + 1j * y + (steps + 1j * steps[:, None]) * np.exp(1j * angle)
    patch = ndimage.map_coordinates(plane, [places.imag, places.real], order=1, mode="nearest")
    across, down = np.diff(patch, axis=1), np.diff(patch, axis=0)
    gradient = across[1:] + across[:-1] + 1j * (down[:, 1:] + down[:, :-1])
    # As a sum of the two of eight unit directions that it lies between.
    gaps = abs(np.angle(gradient * np.exp(-0.25j * np.pi * np.arange(8))[:, None, None]))
    parts = abs(gradient) * np.sin(np.maximum(np.pi / 4 - gaps, 0)) / np.sin(np.pi / 4)
    offsets, centres = np.arange(-7, 8), 3.3 * np.array([[-1.5], [-0.5], [0.5], [1.5]])
    pools = np.maximum(1 - abs(offsets - centres) / 4.1, 0) * np.exp(-((offsets / 7.5) ** 2) / 2)
    pooled = np.einsum("cx,ry,dyx->crd", pools, pools, parts).ravel()
    return np.sqrt(pooled / pooled.sum())


def code_distances(codes, sure, others):
    """Of shape (codes, others). A sure bit counts thrice."""
    differing = (codes[:, None] ^ others).view(np.uint64)
    return np.bitwise_count(differing) + 2 * np.bitwise_count(
        differing & sure.view(np.uint64)[:, None]
    )


def block_verdicts(warped, thumbnail, correlation):
    """2 where alike, 0 where plain, -1 where doubtful, -2 where differing, -3 outside."""
    rows, columns = ((length - 2) // 4 for length in thumbnail.shape)

    def cells(values):
        inner = values[:, 1 : 4 * rows + 1, 1 : 4 * columns + 1]
        return inner.reshape(2, rows, 4, columns, 4).sum(axis=(2, 4)) / 64

    def blocks(values):
        return (
            values[..., 1:, 1:]
            + values[..., :-1, 1:]
            + values[..., 1:, :-1]
            + values[..., :-1, :-1]
        )

    a, b = np.array(np.gradient(warped)), np.array(np.gradient(thumbnail.astype(float)))
    aa, bb, ab = cells(a * a), cells(b * b), cells(a * b)
    own, theirs, noise = aa.sum(axis=0) + 2.25 / 16, bb.sum(axis=0) + 2.25 / 16, 2.25
    weights = np.maximum(ab.sum(axis=0), 0) ** 2 / (own * theirs)
    gain = np.exp(np.nansum(weights * np.log(theirs / own)) / np.nansum(weights))
    faint = max(2 * noise, 0.12 * np.nansum(weights * theirs) / np.nansum(weights))
    tones = cells(np.array([warped, thumbnail]))
    shifts = np.where(np.isnan(weights), np.nan, 4 * (tones[1] - np.sqrt(gain) * tones[0]))
    offset = np.nansum(weights * shifts) / np.nansum(weights)
    spread = np.sqrt(np.nansum(weights * (shifts - offset) ** 2) / np.nansum(weights))
    is_off = abs(blocks(shifts) / 4 - offset) > 10 + 3 * spread
    aa, bb, ab = gain * blocks(aa), blocks(bb), np.sqrt(gain) * blocks(ab)
    weak, strong = np.sort([aa.sum(axis=0), bb.sum(axis=0)], axis=0)
    floor = 0.05 * np.sqrt(weak * strong) + noise / 4
    correlates = ((ab + floor) / (np.sqrt(aa * bb) + floor) > correlation).all(axis=0)
    is_alike = correlates & (strong < 9 * (weak + noise / 4))
    cases = (
        np.isnan(strong),
        is_alike & (strong > noise),
        strong > faint,
        is_off | (strong > 2 * noise),
    )
    return np.select(cases, [-3, 2, -2, -1], 0)


def transformed(view, points):
    seen = points @ view[:, :2].T + view[:, 2]
    return seen[:, :2] / seen[:, 2:]


def block_agreement(blocks):
    """Their count, the middle's alike and differing shares, and the worst inner window."""
    places = np.array(np.nonzero(blocks != -3))
    if not (count := places.shape[1]):
        return 0, 0, 0, 0
    verdicts = blocks[*places]
    squares = (places - places.mean(axis=1, keepdims=True)) ** 2
    squares /= squares.mean(axis=1, keepdims=True) + 0.01
    weights = np.maximum(1 - squares.sum(axis=0) / 1.55**2, 1e-3) ** 2
    alike = np.average(verdicts == 2, weights=weights)
    differing = np.average((verdicts == -2) + (verdicts == -1) / 2, weights=weights)
    side = max(3, round(0.27 * count**0.5))
    rows, columns = (np.tri(n, k=side // 2) - np.tri(n, k=side // 2 - side) for n in blocks.shape)
    balance = rows @ np.where(blocks == -3, 0, blocks) @ columns.T
    inner = places[:, squares.max(axis=0) < 1]
    return count, alike, differing, -balance[*inner].min(initial=0) / (2 * side**2)


def shared_blocks(blocks, luma):
    rows, columns = (np.ptp(it[5::4], axis=1) <= 4 for it in (luma, luma.T))
    bars = np.logical_or.outer(rows[: len(blocks)], columns[: blocks.shape[1]])
    runs = [ndimage.binary_opening(blocks == 2, np.ones(shape)) for shape in ((1, 3), (3, 1))]
    return bars & (blocks == 0) | runs[0] | runs[1]


def vote_totals(nearest, angles):
    """By row, for the packed neighbours of each probe."""
    logs = np.log((nearest >> 48) + 6)
    last = logs[:, -1:]
    weights = np.maximum(last, (last + np.median(last)) / 2) - logs
    probe, _ = cast = np.nonzero(weights)
    owners = nearest[cast] & (1 << 48) - 1
    rows, voted = np.unique(owners >> 8, return_inverse=True)
    turns = ((angles[probe] + 1 - (owners & 255) / 256) * 12).astype(int) % 12
    tally = np.zeros((12, len(rows)))
    np.add.at(tally, (turns, voted), weights[cast] ** 2)
    totals = (tally + np.roll(tally, 1, axis=0)).max(axis=0) - 2 * tally.mean(axis=0)
    return dict(zip(rows.tolist(), totals.tolist(), strict=True))
