-- Values that are called through `__call`, at sites that meet other callees too.
local function callable(handler) return setmetatable({}, {__call = handler}) end
local count = callable(function(_, ...) return select("#", ...) end)
local chained = callable(count)
local function plain(...) return -select("#", ...) end

local function apply(f, ...) return (f(...)) end
local total = 0
for _ = 1, 50 do total = total + apply(plain, 1) end
for _ = 1, 50 do total = total + apply(count, 1, 2, 3, 4, 5) + apply(plain) end
for _ = 1, 50 do total = total + apply(chained, 1) + apply(count) end
print(total) --> 300
for _ = 1, 5 do total = select(2, pcall(apply, {})) end
print(total:match "attempt.*") --> attempt to call a table value (local 'f')

-- A call through a handler is a tail call like any other.
local down
down = callable(function(_, n)
  if n == 0 then return debug.getinfo(1, "t").istailcall end
  return down(n - 1)
end)
print(down(250000)) --> true

local kind = callable(type)
for _ = 1, 50 do total = kind() end
print(total) --> table
