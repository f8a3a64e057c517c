"""What the tolerant signature and the landmarks are made of. docs/features.md has the formulas."""

# Each group of grain maps: how many maps, and how many parts each has. A map that turns with the
# picture has two, since it is a complex number: of twice its direction, or of four times.
PLAIN_MAPS, TWOFOLD_MAPS, FOURFOLD_MAPS = 20, 6, 2
GRAIN_PLANES = PLAIN_MAPS + 2 * (TWOFOLD_MAPS + FOURFOLD_MAPS)
# Every group gives a triangle and its means, and a turning group one triangle more.
GRAIN_ENTRIES = PLAIN_MAPS * (PLAIN_MAPS + 3) // 2 + sum(
    count * (count + 2) for count in (TWOFOLD_MAPS, FOURFOLD_MAPS)
)
GRAIN_SIGMAS = (0.8, 1.6)  # of the filters, in a rung's pixels
CELL = 4  # pixels a side, over which a grain map is averaged
TINT_LENGTH = 3  # the last entries of a tolerant signature, which tell the mean colour

LANDMARK_SIGMA = 1.3
PATCH_STEP = 1.3  # between the 16 x 16 samples around a landmark, in a rung's pixels
POOLS, DIRECTIONS = 4, 8  # a neighborhood holds each direction's gradient in POOLS x POOLS places
NEIGHBORHOOD_LENGTH = POOLS * POOLS * DIRECTIONS
CODE_BITS = 64
SIZE_STEPS = 16  # to an octave, in a stored landmark's size
