-- A hot loop that overwrites what it reads sees the new value within the same iteration.
factor = 1
local config, meta = { limit = 2000 }, {}
local object = setmetatable({}, meta)
local function bonus() return 0 end
local function read() return factor + bonus() + (object.extra or 0) end
local i, sum, changes = 0, 0, {}
while i < config.limit do
  i = i + 1
  local before = read()
  if i == 400 then factor = 2 end
  if i == 800 then bonus = function() return 10 end end
  if i == 1200 then meta.__index = { extra = 0.5 } end
  if i == 1600 then config.limit = 1700 end
  if read() ~= before then changes[#changes + 1] = i end
  sum = sum + read()
end
print(i, sum, table.concat(changes, " ")) --> 1700	12261.5	400 800 1200
