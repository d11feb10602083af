cpn_add_tests(faults_test SOURCES allocation_test.cpp saving_test.cpp)
# Sends these calls of the library's through the tests' own functions.
target_link_options(faults_test PRIVATE
                    LINKER:--wrap=_Znwm,--wrap=posix_memalign,--wrap=write,--wrap=fsync,--wrap=rename)
