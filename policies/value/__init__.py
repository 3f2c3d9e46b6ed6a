"""The policy that learns from real outcomes what each reply is worth."""
