-- What the reference keeps from Lua 5.2 and 5.3.
print(math.pow(2, 10), math.ldexp(3, 4), math.log10(1000), math.frexp(48)) --> 1024.0	48.0	3.0	0.75	6
print(math.cosh(0), math.sinh(0), math.tanh(math.huge), math.atan2(0, -1) == math.pi) --> 1.0	0.0	1.0	true

local order = { __lt = function(a, b) return a.size < b.size end }
local small, large = setmetatable({ size = 1 }, order), setmetatable({ size = 2 }, order)
for _ = 1, 3 do assert(small <= large and small <= small and large >= small) end
print(large <= small, pcall(function() return {} <= {} end)) --> false	false	kept_from_earlier_versions.lua:8: attempt to compare two table values
