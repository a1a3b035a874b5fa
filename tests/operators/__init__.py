"""What an operator's stack may do beside making children, without a cluster."""
