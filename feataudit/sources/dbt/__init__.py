"""From a dbt model to the table that dbt built. Where that is not sure, it is an error."""
