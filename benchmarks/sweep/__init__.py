"""The false positive rate of the drafted gate on independent samples of tables with unusual columns."""
