-- Argo CD has no global os; it offers time and date as a module.
local os = require("os")

obj.metadata.annotations = obj.metadata.annotations or {}
obj.metadata.annotations["holdfast.dev/copy-now"] = os.date("!%Y-%m-%dT%H:%M:%SZ")
return obj
