-- Each arithmetic and bitwise operator calls its metamethod with the operands in order.
local meta = {}
local function name(x) return type(x) == "table" and "o" or x end
for event in ("add sub mul div mod pow idiv band bor bxor shl shr unm bnot"):gmatch("%a+") do
  meta["__" .. event] = function(a, b) return event .. name(a) .. name(b), "dropped" end
end
local o = setmetatable({}, meta)
local function arithmetic(a, b) return a + b, a - b, a * b, a / b, a % b, a ^ b, a // b end
local function bitwise(a, b) return a & b, a | b, a ~ b, a << b, a >> b end
local function constants(a) return a + 1, 1 + a, a - 1, 2 * a, a << 1, 1 >> a, -a, ~a end
for i = 1, 300 do assert(arithmetic(i, 2) + bitwise(i, 1) + constants(i) > i) end
for _ = 1, 50 do assert(arithmetic(o, 2) .. bitwise(o, 2) .. constants(o) == "addo2bando2addo1") end
print(arithmetic(o, 2)) --> addo2	subo2	mulo2	divo2	modo2	powo2	idivo2
print(arithmetic("3", o)) --> add3o	sub3o	mul3o	div3o	mod3o	pow3o	idiv3o
print(bitwise(1.5, o)) --> band1.5o	bor1.5o	bxor1.5o	shl1.5o	shr1.5o
print(constants(o)) --> addo1	add1o	subo1	mul2o	shlo1	shr1o	unmoo	bnotoo
