"""PostgreSQL, MySQL and MariaDB, read for the jail."""
