-- Sandboxes take the metatable of strings away, and put it back.
local function size(text) return text:len() end
local function total()
  local sum = 0
  for _ = 1, 20 do sum = sum + size("four") end
  return sum
end
local original = getmetatable("")
print(total()) --> 80
debug.setmetatable("", { __index = { len = function() return 1 end } })
print(total()) --> 20
debug.setmetatable("", nil)
print(getmetatable(""), pcall(total)) --> nil	false	replaced_string_metatable.lua:2: attempt to index a string value (local 'text')
debug.setmetatable("", original)
print(total(), "2" * "3") --> 80	6
