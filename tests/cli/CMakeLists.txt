include(../harness/pytest.cmake)

# Alone, because one test holds the program to a second of real time.
ndcm_add_pytest(cli PROPERTIES RUN_SERIAL TRUE)
