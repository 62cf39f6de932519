
-- An id that outlives its instance now has the `outcome` 3, and keyed hashes for `instance` and `event`. These are the
-- ones that format 1 left, which a host rewrites.
CREATE INDEX receipts_unkeyed ON receipts (tenant) WHERE answer IS NULL AND outcome = 0;
