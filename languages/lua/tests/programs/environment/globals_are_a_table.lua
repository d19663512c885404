-- Globals follow raw writes, removal and a metatable on the global table.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function read() return setting end
local function write(v) setting = v end
print(hot(read)) --> nil
rawset(_G, "setting", 1)
print(hot(read)) --> 1
_G["set" .. ("TING"):lower()] = 2.5
print(hot(read)) --> 2.5
hot(write, nil)
local writes = 0
setmetatable(_G, {
  __index = function(_, name) return "default " .. name end,
  __newindex = function() writes = writes + 1 end,
})
hot(write, 3)
print(hot(read), writes) --> default setting	151
setmetatable(_G, nil)
hot(write, 4)
print(hot(read), writes, _G._G == _ENV) --> 4	151	true
