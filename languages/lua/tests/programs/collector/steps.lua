-- A step does a bounded share of a collection, so a large heap takes several.
local ballast = ("x"):rep(16 << 20)
local has_died = false
setmetatable({}, { __gc = function() has_died = true end })
local steps = 1
while not collectgarbage("step") do steps = steps + 1 end
print(steps > 4, has_died, collectgarbage("step", #ballast)) --> true	true	true

print(collectgarbage("incremental", 160, 400), collectgarbage("setpause", 100), collectgarbage("setstepmul", 100)) --> generational	160	400
