-- A BackupClass has no status. What is wrong with one shows on the DatabaseBackups that name it.
return { status = "Healthy", message = "it applies to the DatabaseBackups that name it" }
