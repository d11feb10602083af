target_sources(cpn_objects PRIVATE
  calibrate.cpp cells.cpp file.cpp fit.cpp gaps.cpp labels.cpp metrics.cpp outliers.cpp scaler.cpp
  table_model.cpp table_rows.cpp)
