-- Every kind of loop makes new locals on each iteration, however the iteration ends.
local function report(readers)
  local sum = 0
  for i = 1, #readers do sum = sum + readers[i]() * i end
  return #readers, sum
end
local numeric, generic, tested, repeated = {}, {}, {}, {}
for i = 1, 300 do numeric[i] = function() i = i + 1; return i end end
print(report(numeric)) --> 300	9090200
print(report(numeric)) --> 300	9135350
for i, read in ipairs(numeric) do generic[i] = function() return read() - i end end
print(report(generic)) --> 300	135450
while true do
  local n = #tested + 1
  tested[n] = function() return n end
  if n == 300 then break end
  n = -n
end
print(report(tested)) --> 300	-8865050
repeat
  local n = #repeated + 1
until (function() repeated[n] = function() return n end; return n == 300 end)()
print(report(repeated)) --> 300	9045050
