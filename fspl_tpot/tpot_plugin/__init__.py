"""The TPOT plugin, for both generations. Nothing else imports TPOT."""
