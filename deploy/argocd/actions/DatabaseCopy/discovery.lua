return {
  ["copy-now"] = {
    displayName = "Copy now",
    iconClass = "fa fa-fw fa-copy",
    disabled = obj.metadata.deletionTimestamp ~= nil,
  },
}
