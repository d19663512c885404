-- `source` is a chunk's whole name, however messages shorten it.
local function names(name)
  local info = load("return debug.getinfo(1, 'S')", name)()
  return info.source == (name or "return debug.getinfo(1, 'S')"), #info.short_src
end
print(names("@" .. ("folder/"):rep(20) .. "script.lua")) --> true	59
print(names("=stdin")) --> true	5
print(names(nil)) --> true	39

-- A name need not be UTF-8.
local latin = load("return debug.getinfo(1).short_src, debug.traceback(), select(2, pcall(error, 'x', 2))", "@caf\xE9.lua")
local short, traceback, message = latin()
print(short == "caf\xE9.lua", traceback:find(short, 1, true), message == short .. ":1: x") --> true	19	true
