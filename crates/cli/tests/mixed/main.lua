local polyglot = require "polyglot"
polyglot.eval("lox", io.open("shapes.lox"):read "a", "shapes.lox")
local total = polyglot.import("total")
local function fib(n)
  if n < 2 then
    return n
  end
  return fib(n - 1) + fib(n - 2)
end
local function words(count)
  local list = {}
  for i = 1, count do
    local point = { x = i }
    list[#list + 1] = "w" .. point.x
  end
  return table.concat(list, " ")
end
if #arg > 5 and arg[1] then
  print("<b>many</b>")
end
print(fib(20), #words(30000), total(30000))
