-- Every tier knows which frames tail calls have made.
local tails = 0
local function probe(i)
  if i % 1000 < 2 and debug.getinfo(1, "t").istailcall then tails = tails + 1 end
  return i
end
local function inlined(i) return probe(i) end
local targets = { probe, function(i) return i end, function(i) return -i end }
local function unknown(i) return targets[i % 1000 < 2 and 1 or i % 3 + 1](i) end
local function looping(n) for i = 1, n do probe(i) end return debug.getinfo(1, "t").istailcall end
for i = 1, 30000 do probe(i) inlined(i) unknown(i) end
print(tails, looping(30000), (function() return looping(30000) end)(), (looping(1)))
--> 120	false	true	false
print((debug.traceback(nil, 1):gsub("%s+%[C%].*", "")))
--> stack traceback:
--> 	tail_calls.lua:14: in main chunk
local function trace() return (debug.traceback("here"):match("(.-calls...%))")) end
local function jump() return trace() end
print(jump())
--> here
--> stack traceback:
--> 	tail_calls.lua:17: in function <tail_calls.lua:17>
--> 	(...tail calls...)
