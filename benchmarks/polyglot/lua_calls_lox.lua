-- A hot loop that calls a small function of another language.
local polyglot = require "polyglot"
polyglot.eval("lox", [[
  fun step(total, x) { return total * 0.5 + x; }
  polyglot.export("step", step);
]])
local step = polyglot.import "step"
local total = 0.0
for i = 1, 200000000 do total = step(total, i + 0.0) end
print(total + 0.5)
