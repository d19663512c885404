local polyglot = require "polyglot"

polyglot.eval("lox", [[
class Box { init(content) { this.content = content; } }
fun each(count, visit) { for (var i = 0; i < count; i = i + 1) visit(i); return "done"; }
polyglot.export("Box", Box);
polyglot.export("each", each);
]])
local Box, each = polyglot.import "Box", polyglot.import "each"

local collected = 0
local function tie()
  local knot = setmetatable({}, {__gc = function() collected = collected + 1 end})
  knot.box = Box(knot)
end
for _ = 1, 50 do tie() end
collectgarbage()
print(collected) --> 50

local total = 0
local walk = coroutine.wrap(function() return each(100, coroutine.yield) end)
for _ = 1, 100 do total = total + walk() end
print(total, walk()) --> 4950.0	done

local reason = {}
print(select(2, pcall(each, 100, function(i) if i == 90 then error(reason) end end)) == reason) --> true
local _, trace = xpcall(each, debug.traceback, 1, function() error "inside" end)
print(trace:find "eval:2: in " ~= nil) --> true
