target_sources(trainc_runtime PRIVATE
  AddedTokens.cpp
  Bpe.cpp
  Pattern.cpp
  Steps.cpp
  Tokenizer.cpp
  TokenizerFile.cpp
  Utf8.cpp)
