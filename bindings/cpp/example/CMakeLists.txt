cmake_minimum_required(VERSION 3.20)
project(observer CXX)

add_subdirectory(src)
