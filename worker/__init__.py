"""The Celery side of Pente: runs descents, recovers lost work and delivers webhooks."""
