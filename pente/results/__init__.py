"""From stored records to what callers read: inference, advice, documents and predictions."""
