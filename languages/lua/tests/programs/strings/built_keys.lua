-- A string built at run time is the same key as an equal one, whatever its length.
local t = { name = "field" }
for length = 0, 130 do t[("k"):rep(length)] = length end
local key, sum = "", 0
for _ = 0, 130 do
  sum = sum + t[key]
  key = key .. "k"
end
print(sum, t[key], t.kkk, t["na" .. ("ME"):lower()]) --> 8515	nil	3	field
local function read(o) return o.kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk end
sum = 0
for i = 1, 400 do
  if i == 300 then t[key:sub(1, 50)] = 1000 end
  sum = sum + read(t)
end
print(sum) --> 115950
t["a\0b"], t["a\0c"], t[1], t["1"] = 1, 2, 3, 4
print(t["a\0" .. "b"], t.a, t[1], t[1 .. ""]) --> 1	nil	3	4
