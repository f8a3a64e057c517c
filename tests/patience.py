"""The one deadline of the tests. It ends a hang, and no slow or emulated machine comes near it."""

PATIENCE_SECONDS = 1800
