-- os.time turns a date into seconds, normalizing its fields, and os.clock never goes back.
local function noon(month, day) return os.time { year = 2020, month = month, day = day } end
local previous = os.clock()
for i = 1, 300 do
  assert(noon(1, i % 20 + 2) - noon(1, i % 20 + 1) == 86400)
  local now = os.clock()
  assert(now >= previous)
  previous = now
end
print(math.type(previous), math.type(os.time()), noon(1, 32) == noon(2, 1))
--> float	integer	true
local date = { year = 2019, month = 14, day = 30, hour = 12, sec = 61 }
os.time(date)
print(date.year, date.month, date.day, date.min, date.sec, date.yday) --> 2020	3	1	1	1	61
print(pcall(os.time, { year = 2020, month = 1 })) --> false	field 'day' missing in date table
