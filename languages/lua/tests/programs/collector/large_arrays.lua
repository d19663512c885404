-- Stores into a large old array, and moves within it, keep their values while a collection is under way.
local SIZE = 3000
local array, expected = {}, {}
for index = 1, SIZE do array[index], expected[index] = { index }, index end
collectgarbage()
for round = 1, 300 do
  local at, other = round * 97 % SIZE + 1, round * 1013 % SIZE + 1
  array[at], expected[at] = { -round }, -round
  if round % 20 == 0 then
    table.insert(array, other, table.remove(array, at))
    table.insert(expected, other, table.remove(expected, at))
  else
    array[at], array[other] = array[other], array[at]
    expected[at], expected[other] = expected[other], expected[at]
  end
  if round % 7 == 0 then collectgarbage("step") end
end
collectgarbage()
local matching = 0
for index = 1, SIZE do matching = matching + (array[index][1] == expected[index] and 1 or 0) end
print(matching) --> 3000
