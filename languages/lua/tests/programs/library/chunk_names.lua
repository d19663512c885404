-- `source` is a chunk's whole name, however messages shorten it.
local function names(name)
  local info = load("return debug.getinfo(1, 'S')", name)()
  return info.source == (name or "return debug.getinfo(1, 'S')"), #info.short_src
end
print(names("@" .. ("folder/"):rep(20) .. "script.lua")) --> true	59
print(names("=stdin")) --> true	5
print(names(nil)) --> true	39
