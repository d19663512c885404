-- The level given to error picks whose line is reported, even when the calls are inlined.
local function check(ok, level) if not ok then error("bad", level) end end
local function inner(ok, level) check(ok, level); return 1 end
local function outer(ok, level) return inner(ok, level) + 1 end
local function fail_after_warm_up(level)
  for i = 1, 300 do outer(i < 300, level) end
end
for level = 0, 5 do print(pcall(fail_after_warm_up, level)) end
--> false	bad
--> false	levels.lua:2: bad
--> false	levels.lua:3: bad
--> false	levels.lua:4: bad
--> false	levels.lua:6: bad
--> false	bad
local strict = setmetatable({}, { __index = function(_, k) error("no " .. k, 2) end })
print(pcall(function() return strict.field end)) --> false	levels.lua:16: no field
