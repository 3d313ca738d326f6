package snapshot

// ReplaceFile lets a test act in the middle of a save.
var ReplaceFile = replaceFile
