add_executable(expression compile.cpp emit.cpp formula.cpp main.cpp parse.cpp run.cpp verify.cpp)
target_link_libraries(expression PRIVATE apse_program nlohmann_json::nlohmann_json CUDA::nvrtc)

# The sums are those of a plain serial loop.
set(every_function
    "abs(a-b) + atan(a)*cos(b) - exp(a)/sqrt(b) + log(a)*max(a,b) + min(a,b)^tanh(b)")
foreach(backend cpu cuda)
  example_test(expression.SharesTheElements ${backend} 3 RUN expression "a*b + sin(c)" --n 100003 --json
               JSON sum=75165.4067.* sublocales=3 arrays.2=c undecided=0 valid=ON)
  example_test(expression.HasEveryFunction ${backend} 1 RUN expression ${every_function} --n 5000 --json
               JSON sum=-11006.5388.* undecided=0 valid=ON)
  # 1 - 2 - 3 - 4 + 512 + 4 for each element, and one GPU has none.
  example_test(expression.KeepsPrecedence ${backend} 3
               RUN expression "1 - 2 - 3 + -2^2 + 2**3^2 + 12/6*2" --n 2 PRINTS "add up to 1016 ")
  example_test(expression.AllowsForRounding ${backend} 1
               RUN expression "sin(exp(60*a)) + log(b - 0.5)" --n 2000 --json JSON undecided=0 valid=ON)
endforeach()
example_test(expression.SaysWhatItCannotCheck cpu 1 RUN expression "1/(sin(a) - sin(a))" --n 7
             PRINTS "confirms 0.*7 depend on rounding")
apse_program_test(expression.CompilesWithoutAGpu RUN expression ${every_function} --emit PTX
                  PRINTS "\\.entry evaluate")
apse_program_test(expression.KeepsNamesFromTheCompiler RUN expression "int * while" --emit cuda
                  PRINTS "t0 = in0.*t1 = in1")
apse_usage_tests(expression a)
apse_program_test(expression.OutOfMemory RUN expression a ENV APSE_DEVICE_LIMIT=1KiB
                  EXIT 1 PRINTS limit)

apse_program_test(expression.FindsAWrongAnswer RUN expression "sin(a/1000)" --n 50
                  ENV APSE_BACKEND=cpu PATH=${CMAKE_CURRENT_SOURCE_DIR}/faulty:$ENV{PATH}
                  EXIT 1 PRINTS "50 elements differ")
apse_program_test(expression.NeedsACompiler RUN expression a --n 1
                  ENV APSE_BACKEND=cpu PATH=${CMAKE_CURRENT_BINARY_DIR} EXIT 1 PRINTS "cannot run cc")

function(expression_refuses name text message)
  apse_program_test(expression.Refuses.${name} RUN expression "${text}" EXIT 2 PRINTS "${message}")
endfunction()
string(REPEAT "(" 101 deep)
string(REPEAT "a+" 600 long)
expression_refuses(MissingOperand "a + * b" "column 5: expected a number.*\n  a . . b\n      \\^")
expression_refuses(MissingOperator "2a" "column 2: expected one of")
expression_refuses(OpenBracket "a * (b + c" "column 11: .* of column 5")
expression_refuses(StrayBracket "a + b)" "column 6: this '.' closes nothing")
expression_refuses(UnknownFunction "1 + system(a)" "column 5: there is no function 'system'")
expression_refuses(WrongCount "max(a)" "column 1: max takes 2")
expression_refuses(HugeNumber "a + 1e999" "column 5: a double cannot")
expression_refuses(OtherCharacters "a × b" "column 3: ")
expression_refuses(DeepNesting "${deep}a" "nested more than 100")
expression_refuses(LongFormula "${long}a" "more than 1000")
