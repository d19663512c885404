-- Inside a finalizer, collectgarbage does nothing and gives nil.
local results
local function drop()
  setmetatable({}, { __gc = function() results = { collectgarbage(), collectgarbage("stop") } end })
end
drop()
collectgarbage()
print(results[1], results[2], collectgarbage("isrunning")) --> nil	nil	true
