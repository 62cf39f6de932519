-- As on PostgreSQL, where it makes a host of format 1 fail its readiness check.
UPDATE settings SET name = 'vault_key_check' WHERE name = 'vault_canary';
