target_sources(cpn_objects PRIVATE
  calibrate.cpp cells.cpp file.cpp fit.cpp labels.cpp metrics.cpp scaler.cpp table_model.cpp
  table_rows.cpp)
