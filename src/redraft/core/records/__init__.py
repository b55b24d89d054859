"""The immutable records that a run takes and gives."""
