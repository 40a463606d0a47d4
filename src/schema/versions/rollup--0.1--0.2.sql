\echo Use "ALTER EXTENSION rollup UPDATE" to load this file. \quit

-- Both versions have the same objects. The library reads the definitions, batches and fingerprints that 0.1 stored, and
-- writes each in the new format when it next changes.
