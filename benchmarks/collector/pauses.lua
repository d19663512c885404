-- Keeps about 500 MB alive, by PUC Lua's count, and goes on replacing parts of it. It prints the
-- longest time that one short step has taken.
local RECORDS = tonumber(arg[1]) or 1750000
local seed = 1

---@return integer
local function random_index()
  seed = seed * 16807 % 2147483647
  return seed % RECORDS + 1
end

---@param id integer
---@return table
local function record(id)
  return {id = id, name = "record " .. id, place = {id, id + 0.5}}
end

local records = {}
for id = 1, RECORDS do records[id] = record(id) end

local clock, longest = os.clock, 0
local before = clock()
for step = 1, math.floor(RECORDS / 25) do
  for _ = 1, 100 do records[random_index()] = record(step) end
  local now = clock()
  longest, before = math.max(longest, now - before), now
end
print(("longest pause %.1f ms, heap %d MB"):format(longest * 1000, math.floor(collectgarbage "count" / 1024)))
