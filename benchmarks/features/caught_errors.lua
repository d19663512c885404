-- Throws and catches errors, a few frames apart.
local function check(i)
  if i % 2 == 0 then error({code = i}) elseif i % 5 == 0 then error("multiple of five") end
  return i
end
local function work(i) return check(i) + 1 end
local failures = 0
for i = 1, 1500000 do
  if not pcall(work, i) then failures = failures + 1 end
end
print(failures)
