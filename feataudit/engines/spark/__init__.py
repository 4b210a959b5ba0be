"""The engine for tables that outgrow one machine. Works on Spark Connect too: no RDD, no JVM calls."""
