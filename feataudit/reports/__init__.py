"""Each report reads `feataudit.results` alone, and never branches on a check's type."""
