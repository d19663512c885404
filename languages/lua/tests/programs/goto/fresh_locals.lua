-- Jumping out of a local's scope closes it, so each pass captures a new variable.
local function collect(n)
  local readers, i = {}, 1
  ::again::
  local value, unset = i, nil
  do
    local bonus
    assert(bonus == nil and unset == nil)
    readers[i] = function() return value + bonus end
    bonus, unset = 1000, true
    if i % 2 == 0 then goto skip end
    bonus = 0
  end
  ::skip::
  value, i = value * 2, i + 1
  if i <= n then goto again end
  return readers
end
for _, n in ipairs { 3, 300, 500 } do
  local readers = collect(n)
  print(readers[1](), readers[2](), readers[n]())
end
--> 2	1004	6
--> 2	1004	1600
--> 2	1004	2000
