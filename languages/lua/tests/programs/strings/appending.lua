-- Appending to a string changes no string that it was built from, though they may share memory.
local stages, text = {}, ""
for index = 1, 400 do
  text = text .. string.char(97 + index % 26) .. index
  stages[index] = text
end
local left, right = stages[300] .. "<", stages[300] .. ">"
local longer, other = text .. "x", text .. "y"
collectgarbage()
print(left:sub(-4), right:sub(-4), stages[301]:sub(-7)) --> 300<	300>	300p301
print(longer:sub(-4), other:sub(-4), text:sub(-4)) --> 400x	400y	k400

local places = {}
for index, stage in ipairs(stages) do places[stage] = index end
for index, stage in ipairs(stages) do
  local copy = text:sub(1, #stage)
  assert(copy == stage and places[copy] == index and not (copy < stage) and stage < longer)
end

local doubled = stages[200]
doubled = doubled .. doubled
doubled = doubled .. doubled
print(doubled == stages[200]:rep(4)) --> true

local digits = ""
for _ = 1, 300 do digits = digits .. "0" end
local seven = digits .. "7"
local _ = seven .. "1"
print(tonumber(seven), tonumber(digits)) --> 7	0
